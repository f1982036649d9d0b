"""Download a model from the Hugging Face Hub.

A repository often holds the same weights in several formats, so only the files that `prepare` reads are
fetched, all from one revision.
"""

import logging
import sys
from pathlib import Path

import httpx2
import huggingface_hub
from huggingface_hub import errors
from huggingface_hub.utils.tqdm import disable_progress_bars

from ctx_runtime.base.errors import InvalidRequest, Unavailable
from ctx_runtime.search.embedding.prepare import CONFIG, needed_files, read_config


def download(name: str, folder: Path) -> None:
    """Raises InvalidRequest if `name` is not a usable model, and Unavailable if the download fails."""
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    if not sys.stderr.isatty():
        disable_progress_bars()
    try:
        info = huggingface_hub.model_info(name, timeout=30)

        def fetch(file: str) -> None:
            huggingface_hub.hf_hub_download(name, file, revision=info.sha, local_dir=folder)

        offered = [file.rfilename for file in info.siblings or ()]
        if CONFIG in offered:
            fetch(CONFIG)
        for file in needed_files(offered, read_config(folder / CONFIG)):
            fetch(file)
    except errors.HFValidationError:
        raise InvalidRequest(
            f"{name!r} is neither a folder nor a model's name, such as owner/model"
        ) from None
    except errors.HfHubHTTPError as error:
        status = error.response.status_code
        raise Unavailable(f"the model hub does not give {name} (status {status}); check the name") from None
    except (OSError, httpx2.HTTPError) as error:
        cause = " ".join(str(error).split())[:160]
        raise Unavailable(
            f"{name} could not be downloaded ({cause}); try again, or give a folder that holds the model"
        ) from None
