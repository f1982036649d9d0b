"""Measure the cosine that a model gives to unrelated texts.

Raw cosines cannot be compared between models: what is a close match for one is the noise level of another.
Search therefore scores a cosine in standard deviations above the mean of unrelated pairs, and one relevance
threshold serves every model. The mean and the deviation are measured once, at installation, on the pairs
below.
"""

import numpy as np
from attrs import evolve

from ctx_runtime.base.errors import InvalidRequest
from ctx_runtime.search.embedding.card import ModelCard
from ctx_runtime.search.embedding.encoder import Encoder

# Each prompt is about its own text and no other, as prompts and Memories of one project would be.
_PAIRS = (
    (
        "why is the sitemap missing new articles",
        "The sitemap is rebuilt each Sunday, so new articles appear late.",
    ),
    ("bump the rust toolchain", "The Rust version is pinned in rust-toolchain.toml; CI reads it from there."),
    (
        "the audio crackles on some laptops",
        "Buffers under 256 samples underrun on cheap sound cards and crackle.",
    ),
    ("can players trade items", "Trading between players was removed after bots used it to launder gold."),
    (
        "add a legend to the rainfall chart",
        "Charts are drawn with D3, and legends go below the plot on phones.",
    ),
    ("how do I flash the board", "Flash the board with `make flash` while holding the BOOT button down."),
    (
        "KeyError: 'region' in load_shapes",
        "Older shape files have no region key; load_shapes must default it.",
    ),
    ("who approves a new logo", "Brand assets need approval from the design team before they are merged."),
    (
        "I left the training run going overnight and the loss went to NaN again, could you find out why?",
        "Training in fp16 overflows and the loss becomes NaN. Use bf16 and clip gradients at 1.0.",
    ),
    (
        "should we rewrite the lexer by hand",
        "A hand-written lexer was tried and was no faster than the generated one.",
    ),
    ("字幕和画面对不上", "转码时帧率被改成 25，字幕会逐渐错位，要保留原始帧率。"),
    ("存档读不出来了", "存档格式带有版本号，读取旧存档之前要先执行升级函数。"),
    ("请假流程需要谁批准", "请假三天以内由直属主管批准，更长的还要人事部门确认。"),
    ("how are thermostat readings smoothed", "温控器的读数取最近五次的中位数，避免偶尔的尖峰触发加热。"),
    (
        "爬虫被对方网站封了",
        "The crawler obeys robots.txt and waits two seconds between pages, or it is banned.",
    ),
    (
        "where do the wiki backups go",
        "The wiki is backed up to tape every night, and tapes are kept for a year.",
    ),
)


def calibrated(card: ModelCard, encoder: Encoder) -> ModelCard:
    """Return the card with `width`, `chance` and `spread` filled in.

    Raises InvalidRequest unless related pairs score, on average, a standard deviation above unrelated ones.
    """
    prompts = encoder.encode([prompt for prompt, _ in _PAIRS], queries=True)
    cosines = prompts @ encoder.encode([text for _, text in _PAIRS], queries=False).T
    unrelated = cosines[~np.eye(len(_PAIRS), dtype=bool)]
    chance, spread = float(unrelated.mean()), float(unrelated.std())
    if not (spread > 1e-4 and cosines.diagonal().mean() > chance + spread):
        raise InvalidRequest(f"{card.name} cannot tell related texts from unrelated ones")
    return evolve(card, width=prompts.shape[1], chance=round(chance, 4), spread=round(spread, 4))
