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
        "one case": ("acme_{}", "".join(draw(2, "ghjkmnpq") + digits(1) for _ in range(14))),
        "gitlab feed": ("glft-{}", draw(20)),
        "rootly": ("rootly_{}", hexadecimal(64)),
        "any key": ("DD_CLIENT_KEY={}", hexadecimal(31) + "7"),
        "url with a slash": ("amqps://shop:{}@mq.internal", f"k{draw(8)}/{draw(9)}"),
        "token as user": ("https://{}@git.example/shop.git", hexadecimal(39) + "7"),
        "ado": ("Server=db;Uid=sa;Pwd={};", draw(10, string.ascii_lowercase)),
        "jdbc": (
            "jdbc:postgresql://db/shop?user=shop&password={}&ssl=true",
            draw(10, string.ascii_lowercase),
        ),
        "libpq": ("host=db user=shop password={} ", draw(10, string.ascii_lowercase)),
        "oracle": ("jdbc:oracle:thin:shop/{}@db:1521:orcl", draw(10)),
        "go dsn": ("shop:{}@tcp(db:3306)/shop", draw(10)),
        "mysql": ("mysql -u root -p{} shop", draw(10)),
        "redis": ("redis-cli -h cache -a {} ping", draw(10)),
        "sshpass": ("sshpass -p '{}' ssh build", draw(10)),
        "flag": ("deploy --password {} --yes", draw(9) + "7"),
        "sql": ("CREATE USER shop WITH PASSWORD '{}';", draw(10)),
        "netrc": ("machine git.example login shop password {} ", draw(10)),
        "xml": ("<password>{}</password>", draw(10)),
        "docker": ('{{"auth": "{}"}}', draw(22) + "=="),
        "cookie": ("Cookie: theme=dark; sessionid={};", hexadecimal(32)),
        "longer prose": (
            "the password for the staging database is {}",
            draw(8, string.ascii_lowercase) + "42",
        ),
        "prose": ("my password is {}", draw(8, string.ascii_lowercase) + "42"),
    }
    return {name: (form.format(secret), secret) for name, (form, secret) in shapes.items()}
