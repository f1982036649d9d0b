"""Made-up keys in the shapes that issuers use, drawn from a seed so that no file holds one."""

import random
import string

_ALNUM = string.ascii_letters + string.digits
COMMIT = "9fceb02d0ae598e95dc970b74767f19372d61af8"
UUID = "6f075ab9-9436-4cfa-8905-660df4b10f25"


def planted_keys(seed=0):
    """By shape: the text as it would be pasted, and the part of it that must not be kept."""
    chance = random.Random(seed)

    def draw(length, alphabet=_ALNUM):
        return "".join(chance.choices(alphabet, k=length))

    def digits(length):
        return draw(length, string.digits)

    def hexadecimal(length):
        return draw(length, "0123456789abcdef")

    shapes = {
        "aws id": ("AKIA{}", draw(16, string.ascii_uppercase + "234567")),
        "aws secret": ("aws_secret_access_key = {}", f"{draw(13)}/{draw(7)}+{draw(17)}7"),
        "github": ("ghp_{}", draw(36)),
        "github fine-grained": ("github_pat_{}", f"{draw(22)}_{draw(59)}"),
        "gitlab": ("glpat-{}", draw(20)),
        "openai": ("sk-proj-{}", f"{draw(20)}-{draw(60)}"),
        "openai legacy": ("sk-{}", draw(48)),
        "anthropic": ("sk-ant-api03-{}", draw(93) + "AA"),
        "google": ("AIza{}", draw(35)),
        "slack": ("xoxb-{}", f"{digits(12)}-{digits(13)}-{draw(24)}"),
        "slack hook": ("https://hooks.slack.com/services/{}", f"T{digits(8)}/B{digits(8)}/{draw(24)}"),
        "stripe": ("sk_live_{}", draw(24)),
        "npm": ("npm_{}", draw(36)),
        "pypi": ("pypi-AgEIcHlwaS5vcmc{}", draw(70)),
        "hugging face": ("hf_{}", draw(34, string.ascii_letters)),
        "sendgrid": ("SG.{}", f"{draw(22)}.{draw(43)}"),
        "twilio": ("SK{}", hexadecimal(32)),
        "mailchimp": ("{}-us12", hexadecimal(32)),
        "digitalocean": ("dop_v1_{}", hexadecimal(64)),
        "telegram": (digits(9) + ":{}", draw(35)),
        "jwt": ("eyJhbGciOiJIUzI1NiJ9.{}", f"eyJ{draw(30)}.{draw(43)}"),
        "private key": ("-----BEGIN RSA PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----", draw(64)),
        "azure": ("AccountName=shop;AccountKey={}==;EndpointSuffix=core", draw(86)),
        "database url": ("postgres://shop:{}@db.internal:5432/shop", draw(14)),
        "bearer": ('-H "Authorization: Bearer {}"', hexadecimal(40)),
        "basic": ("Authorization: Basic {}", draw(22) + "=="),
        "password": ("DB_PASSWORD={}", draw(12, string.ascii_lowercase)),
        "json": ('{{"client_secret": "{}"}}', hexadecimal(31) + "7"),
        "prose": ("my password is {}", draw(8, string.ascii_lowercase) + "42"),
    }
    return {name: (form.format(secret), secret) for name, (form, secret) in shapes.items()}
