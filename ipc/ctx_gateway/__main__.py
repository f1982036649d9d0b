"""`python -m ctx_gateway PORT`: what `ctx gateway start` and the login service run."""

import sys

from ctx_gateway import files
from ctx_gateway.process import serve
from ctx_runtime.base.errors import CtxError

if __name__ == "__main__":
    try:
        serve(int(sys.argv[1]))
    except CtxError as error:
        files.write("failure", str(error).encode(errors="replace"))
        sys.exit(f"ctx: {error}")
