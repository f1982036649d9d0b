import json

import pytest

from ctx_runtime.text.secrets import looks_secret, scrub
from planted_keys import COMMIT, UUID, planted_keys


@pytest.mark.parametrize("shape", planted_keys())
def test_a_key_is_taken_out_and_the_words_around_it_stay(shape):
    for seed in range(30):
        pasted, secret = planted_keys(seed)[shape]
        text = f"use this:\n{pasted} for {COMMIT}"
        for form in (text, json.dumps(text), f"用{pasted}，for {COMMIT}"):
            scrubbed = scrub(form)
            assert secret[:8] not in scrubbed and secret[-8:] not in scrubbed
            assert f"for {COMMIT}" in scrubbed
            assert looks_secret(form) and scrub(scrubbed) == scrubbed


@pytest.mark.parametrize(
    "text",
    [
        f"commit {COMMIT} in session {UUID}, {UUID.upper()}",
        f"Fix the refresh token {COMMIT}",
        f"image@sha256:{COMMIT}{COMMIT[:24]}",
        "token = response.json()['token']; password: str; secret = settings.signing_secret",
        "API_KEY=$OPENAI_API_KEY postgres://shop:${PASSWORD}@db",
        "The password is required. The token is expired. max_tokens=4096",
        "src/main/java/com/shop/AbstractPaymentGatewayFactoryBean2Test.java",
        "test_a_retry_with_the_same_request_id_is_applied_once_v2 task-runner-for-the-nightly-builds",
        "hf_hub_download_url npm_config_cache_dir npm_package_version_1 pypi-publish-action@v1.12",
        "The token is base64-encoded, the password is Argon2id-hashed, and the secret is 256-bit.",
        "The password for the admin user is stored in the vault. ",
        "Pass --password to be asked; mysql -u root -p shop",
        f"CACHE_KEY=deps-linux-{COMMIT} SORT_KEY=created_at_descending PRIMARY_KEY=id",
        "know-my32ngkq-e119ea9f turn-bvwpspebnijd 01ARZ3NDEKTSV4RRFFQ69G5FAV web-7d4b9c8f6d-x2k9p",
        f"/nix/store/b6gvzjyb2pg0kjfwrjmg1vfhh54ad73z-firefox v1.2-3-g{COMMIT}",
        "https://registry.example:8443/@shop/pay mysql --port 3306 docker run -p 8080:80",
        "git@github.com:shop/shop.git http://localhost:8080/a@b sk-learn-is-not-a-key-of-any-kind",
    ],
)
def test_hashes_ids_code_and_prose_are_intact(text):
    assert scrub(text) == text and not looks_secret(text)


@pytest.mark.parametrize(
    "text", ["xoxb-1234-5678-abcdefghij", "sk_live_abcdefghijkl", "hf_" + "a" * 34, "password=ed1234"]
)
def test_a_key_need_not_look_random(text):
    assert looks_secret(text)


@pytest.mark.parametrize(
    ("text", "kept"),
    [
        ("a <private>b\nc</private>d", "a d"),
        ("a<PRIVATE>b<private>c</private>d</Private>e", "ae"),
        ("a <private>never closed", "a "),
    ],
)
def test_private_text_is_dropped(text, kept):
    assert scrub(text) == kept


@pytest.mark.parametrize(
    "piece",
    [
        "a",
        "eyJ",
        "eyJ-",
        "sk-",
        "<private>",
        "://a:",
        "token=",
        "password ",
        "Bearer a",
        "curl ",
        "aB3",
        "1",
        "hf_a.",
        "mysql ",
        ":a",
        "cookie: sess",
        "machine a ",
        "token for ",
        "A_KEY",
        "://a",
        "s.",
        "@tcp(:",
    ],
)
def test_hostile_repetition_is_scrubbed_without_hanging(piece):
    assert scrub(f"{COMMIT} " + piece * (300_000 // len(piece))).startswith(COMMIT)
