import pytest

from magic_context.base import secrets
from tests.unit.memory.support import TOKEN

RANDOM = "q7Vd2LxP9mKc4RtZ8bNw3HyJ6fGs1AeU"
PEM = "-----BEGIN RSA " + "PRIVATE KEY-----\n{}\n-----END RSA PRIVATE KEY-----"


@pytest.mark.parametrize(
    ("template", "value", "kind"),
    [
        ("push with {}", TOKEN, "GitHub token"),
        ("id {}", "AKIA" + "IOSFODNN7EXAMPLE", "AWS access key"),
        ("aws_secret_access_key = {}", "wJalrXUtnFEMI/K7MDENG/" + "bPxRfiCYz9Qw3Lk8Tb", "API key or token"),
        ("key {}", "sk-ant-" + "api03-" + RANDOM, "Anthropic API key"),
        ("key {}", "sk-" + "proj-" + RANDOM, "OpenAI API key"),
        ("{}", "sk_live" + "_" + RANDOM, "Stripe key"),
        ("{}", "xoxb" + "-1234567890-" + RANDOM, "Slack token"),
        ("{}", "eyJhbGciOiJIUzI1NiJ9." + "eyJzdWIiOiIxMjM0NTY3In0." + RANDOM, "JSON web token"),
        (PEM, RANDOM * 2, "private key"),
        ("postgres://app:{}@db.internal/main", "hunter2", "password in a URL"),
        ("Authorization: Bearer {}", RANDOM, "bearer token"),
        ("The staging password is {}.", "hunter2", "password"),
        ("the password for the admin account is {}", "Tr0ub4dor&3", "password"),
        ("my password is {}", "correct-horse-battery-9", "password"),
        ("password: {}", "Summer.Rain2024!", "password"),
        ('{{"password": "{}"}}', "opensesame", "password"),
        ("the db password is {}", "hunter", "password"),
        ("The password for the staging box is {}. Ask before a restart.", "Sunshine", "password"),
        ("user: app\n  password: {}\nport: 5432", "swordfish", "password"),
        ("DB_PASSWORD={}", "swordfish", "password"),
        ("export SERVICE_TOKEN={}", RANDOM, "API key or token"),
        ("the api key is {}", "9f8b7c6d5e4f3a2b1c0d9e8f7a6b5c4d", "API key or token"),
        ("API_TOKEN={}", "123e4567-e89b-12d3-a456-426614174000", "API key or token"),
        ("The wifi password is {}", "correct-horse-battery-staple", "password"),
        ("{}", "ghp_" + "a1B2" * 9, "GitHub token"),
        ("{}", "sk-" + "proj-" + "abcdefghijklmnopqrstuvwxyz", "OpenAI API key"),
        ("{}", "123456789:" + "AAH" + RANDOM, "Telegram bot token"),
        (PEM, "MIIEow", "private key"),
        ("mysql -u root -p{} shop", "S3cr3tPass1", "password"),
        ("curl -s -u admin:{} localhost", "Xk29sLq1", "password"),
        ("<password>{}</password>", "Xk29sLq1", "password"),
        ("数据库密码是{}", "Xk29sLq1", "password"),
        ("Das Passwort ist {}", "Xk29sLq1", "password"),
        ("host=db password={}", "letmein", "password"),
        ("password is {}", "$ecr3t!99", "password"),
        ("mongodb://app:{}@cluster/x", "p@ss1word", "password in a URL"),
        ("blob?sv=2020&sig={}", RANDOM, "signature in a URL"),
        ("MAPS_KEY={}", RANDOM, "API key or token"),
        ("JWT_SECRET={}", "mysupersecretvalue123", "API key or token"),
        ("Authorization: Token {}", "9fceb02d0ae598e95dc970b74767f19372d61af8", "API key or token"),
        (":_authToken={}", "123e4567-e89b-12d3-a456-426614174000", "API key or token"),
        ("The door PIN is {}", "4821", "PIN"),
        ("pay with {}", "4111 1111 1111 1111", "card number"),
        ("seed phrase: {}", "apple river stone cloud tiger maple ocean bread chair lemon piano eagle", "seed phrase"),
    ],
)
def test_a_credential_is_named_and_masked(template, value, kind):
    text = template.format(value)
    assert secrets.find(text) == kind
    assert value[-6:] not in secrets.mask(text) and f"[masked {kind}]" in secrets.mask(text)


@pytest.mark.parametrize(
    "text",
    [
        "Passwords are hashed with argon2id, and the password is never logged.",
        "The password is bcrypt-hashed; password reset links last 24h.",
        "The password is 12+ characters. Password length: 16",
        "The admin password is in 1Password. The password is stored in Vault at secret/prod/db2.",
        "Fixed in commit 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "Fixed the token refresh in 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "The commit that removed the secret is 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "Retry with idempotency token 123e4567-e89b-12d3-a456-426614174000",
        "encoded_credentials = base64.b64encode(pair)",
        "The tenant is 123e4567-e89b-12d3-a456-426614174000",
        "Set OPENAI_API_KEY=$OPENAI_API_KEY or DB_PASSWORD=<your password>",
        'password = os.environ["DB_PASSWORD"]; token = request.headers.authorization',
        "postgres://user:password@localhost/db and redis://:${REDIS_PASSWORD}@cache",
        "def login(user: str, password: str) -> Token: ...",
        "Keys look like sk-ant-xxxxxxxxxxxxxxxxxxxxxxxx or ghp_...",
        "Use sk-learn-compatible-estimators-only and the task-runner-configuration-2024",
        "The secret is prod/payments/stripe-webhook-2",
        "The token is AuthenticationTokenProviderFactory",
        "Files start with -----BEGIN RSA " + "PRIVATE KEY----- when they are PEM.",
        "The token getAccessTokenForUserById is cached",
        "Fixed password bug#1234. Password: NIST-800-63B applies. The password is 'required'.",
        "connect(user=name, password=entered) and curl -u admin:$ADMIN_PASSWORD and mysql -u root -p shop",
        f"PUBLIC_KEY={RANDOM}",
        "密码是用bcrypt保存的",
        "The password is optional. An empty password is invalid. The old password is expired! My password is weak.",
        "A password is needed only in production, where the password is kept in Vault.",
        "password: string\npassword: Secret\npassword: bytes\nlogin({ password: typed, user })",
        "Forgot password: works. Change password: broken. Reset password: click the link.",
        "pwd: /home/dev/app2",
        "The job ran at 1750000000123456",
    ],
)
def test_ordinary_text_passes(text):
    assert secrets.find(text) is None
    assert secrets.mask(text) == text


def test_invisible_and_wide_characters_hide_nothing():
    disguised = "ｇｈｐ" + TOKEN[3:10] + "\u200b" + TOKEN[10:]
    assert secrets.mask(f"use {disguised} now") == "use [masked GitHub token] now"
