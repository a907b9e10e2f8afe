"""Settings. Everything that differs between installations comes from the environment."""

import os
import ssl
from pathlib import Path

from console import environment, home
from console.environment import number, text
from lineage import messages
from lineage.cache.pool import usable_cores

PACKAGE = Path(__file__).resolve().parent
ASSETS = PACKAGE if (PACKAGE / "templates").is_dir() else PACKAGE.parent  # a wheel keeps them inside
HOME, SECRET_KEY = home.prepare(text("TIERLINE_HOME"), text("TIERLINE_SECRET_KEY"))
SITE_URL = environment.site(text("TIERLINE_URL"))  # for links in alerts; `serve` defaults it
CSRF_TRUSTED_ORIGINS = [SITE_URL] if SITE_URL else []  # behind a proxy, forms come from there
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SITE_URL.lower().startswith("https:")
TRUSTED_PROXY = environment.proxy(text("TIERLINE_PROXY"))
WEB_PROCESSES = number("TIERLINE_WEB_PROCESSES", min(usable_cores(), 4), least=1, most=64)
ALLOWED_HOSTS = ["*"]  # no link is ever built from the Host header

INSTALLED_APPS = [
    "apps.accounts",  # first, so that its commands replace those of django.contrib.auth
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    "django.forms",
    "django_filters",
    "rest_framework",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "console",
    "apps.base",
    "apps.warehouses",
    "apps.catalog",
    "apps.etl",
    "apps.sensitivity",
    "apps.alerts",
    "apps.checks",
    "apps.runs",
    "apps.queries",
    "apps.diffs",
    "apps.sync",
    "apps.governance",
    "apps.integrations",
    "apps.setup",
    "apps.overview",
    "apps.demo",
]
MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.locale.LocaleMiddleware",
    "console.middleware.AppendSlash",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "apps.accounts.middleware.PermissionMiddleware",
    "console.middleware.RefuseExtremes",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "console.middleware.content_security_policy",
]
ROOT_URLCONF = "console.urls"
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [ASSETS / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": [
                "django.templatetags.i18n",
                "django.templatetags.static",
                "apps.base.template_tags",
                *("apps.sensitivity.redaction", "apps.checks.visibility", "apps.checks.template_tags"),
                "apps.diffs.template_tags",
            ],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
                "apps.accounts.permissions.can",
                "apps.setup.views.guide.guide",
                "apps.demo.views.guide.guide",
            ],
        },
    }
]
FORM_RENDERER = "apps.base.forms.Renderer"
DATA_UPLOAD_MAX_NUMBER_FIELDS = 10_000  # the table form has up to five for each column
STATIC_URL = "/static/"
STATICFILES_DIRS = [ASSETS / "static"]
WHITENOISE_USE_FINDERS = True

SQLITE: dict = {
    "ENGINE": "console.sqlite",
    "NAME": HOME / "tierline.sqlite3",
    # IMMEDIATE makes writers wait; without it they fail when a read turns into a write.
    "OPTIONS": {
        "transaction_mode": "IMMEDIATE",
        "timeout": 60,
        "init_command": "PRAGMA journal_mode=WAL",
    },
}
DATABASE_URL = text("DATABASE_URL")
DATABASES = {"default": environment.postgres(DATABASE_URL) if DATABASE_URL else SQLITE}
# Connecting costs more than most queries do, so each thread keeps its connection.
DATABASES["default"].update(CONN_MAX_AGE=600, CONN_HEALTH_CHECKS=True)
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

AUTH_USER_MODEL = "accounts.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.UserAttributeSimilarityValidator"},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.NumericPasswordValidator"},
]
LDAP = environment.ldap(os.environ)
AUTHENTICATION_BACKENDS = ["django.contrib.auth.backends.ModelBackend"]
if LDAP:
    AUTHENTICATION_BACKENDS.append("apps.accounts.ldap.Backend")
LOGIN_URL = "accounts:login"
LOGIN_REDIRECT_URL = "/"
LOGOUT_REDIRECT_URL = LOGIN_URL

LANGUAGE_CODE = environment.language(text("TIERLINE_LANGUAGE"))
LANGUAGES = [("en", "English"), ("zh-hans", "简体中文")]
LANGUAGE_COOKIE_AGE = 365 * 24 * 3600
LOCALE_PATHS = [messages.CATALOGUES]
FORMAT_MODULE_PATH = "console.formats"
TIME_ZONE = environment.time_zone(text("TIERLINE_TIME_ZONE") or "UTC")
KEEP_DAYS = number("TIERLINE_KEEP_DAYS", 400, least=0)  # of logs and results; 0 keeps all
QUERY_ROWS = number("TIERLINE_QUERY_ROWS", 10_000, least=1)
QUERY_SECONDS = number("TIERLINE_QUERY_SECONDS", 600, least=1)
QUERIES_AT_ONCE = number("TIERLINE_QUERIES_AT_ONCE", 4, least=1)  # on each warehouse, apart from its loads
COMMAND_ROOTS = environment.folders("TIERLINE_COMMAND_ROOTS")  # the repositories whose commands may run

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": [
        "apps.accounts.tokens.TokenAuthentication",
        "rest_framework.authentication.SessionAuthentication",
    ],
    "DEFAULT_PERMISSION_CLASSES": ["apps.accounts.middleware.HasPermission"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_FILTER_BACKENDS": ["django_filters.rest_framework.DjangoFilterBackend"],
    "DEFAULT_PAGINATION_CLASS": "apps.base.api.Paging",
    "DEFAULT_PARSER_CLASSES": [
        "apps.base.parsers.JsonParser",
        "rest_framework.parsers.FormParser",
        "rest_framework.parsers.MultiPartParser",
    ],
    "EXCEPTION_HANDLER": "apps.base.api.handle_error",
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "PAGE_SIZE": 100,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Tierline",
    "VERSION": "1",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "SERVE_INCLUDE_SCHEMA": False,
    "COMPONENT_SPLIT_REQUEST": True,
    "PARSER_WHITELIST": ["rest_framework.parsers.JSONParser"],
    "POSTPROCESSING_HOOKS": ["console.schema.add_errors"],  # choices stay inline: many are named `kind`
    "SERVE_PERMISSIONS": ["apps.accounts.middleware.HasPermission"],
}

REDIS_URL = environment.redis(text("REDIS_URL"))
CELERY_BROKER_URL = REDIS_URL or "memory://localhost/"
# Celery would otherwise trust any certificate.
CELERY_BROKER_USE_SSL = REDIS_URL.startswith("rediss:") and {"ssl_cert_reqs": ssl.CERT_REQUIRED}
CELERY_BROKER_TRANSPORT_OPTIONS = (
    {"socket_timeout": 5, "socket_connect_timeout": 5} if REDIS_URL else {"polling_interval": 0.02}
)
CELERY_TASK_IGNORE_RESULT = True  # the database is the queue of record
CELERY_WORKER_POOL = "console.pools:TaskPool"
CELERY_WORKER_CONCURRENCY = 32  # threads for each task; most of them wait on the warehouse
CELERY_WORKER_PREFETCH_MULTIPLIER = 0  # with a limit, runs that wait for a thread would keep alerts out
LEASE_SECONDS = number("TIERLINE_LEASE_SECONDS", 30, least=1)
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
CELERY_WORKER_REDIRECT_STDOUTS = False  # or beat would not say why it cannot start
CELERY_BEAT_SCHEDULER = "celery.beat:Scheduler"  # it keeps no file, which two beats would fight over
CELERY_BEAT_SCHEDULE: dict[str, dict] = {
    "sweep": {"task": "apps.runs.tasks.sweep", "schedule": 1, "options": {"expires": 10}},
    "rewound": {"task": "apps.runs.tasks.review_tables", "schedule": 10, "options": {"expires": 10}},
    "imports": {"task": "apps.etl.tasks.sweep", "schedule": 10, "options": {"expires": 10}},
    "unattended": {"task": "apps.alerts.tasks.review_imports", "schedule": 10, "options": {"expires": 10}},
    "logs": {"task": "apps.runs.tasks.expire_logs", "schedule": 3600, "options": {"expires": 600}},
    "schedules": {"task": "apps.runs.tasks.check_schedules", "schedule": 20, "options": {"expires": 20}},
    "deliver": {"task": "apps.alerts.tasks.deliver", "schedule": 2, "options": {"expires": 10}},
    "syncs": {"task": "apps.sync.tasks.sweep", "schedule": 30, "options": {"expires": 30}},
    "tests": {"task": "apps.runs.tasks.sweep_warehouse_tests", "schedule": 30, "options": {"expires": 30}},
    "results": {"task": "apps.checks.tasks.expire", "schedule": 3600, "options": {"expires": 3600}},
    "logins": {"task": "apps.accounts.tasks.expire", "schedule": 3600, "options": {"expires": 3600}},
    "directory": {
        "task": "apps.accounts.tasks.check_directory",
        "schedule": 120,
        "options": {"expires": 120},
    },
    "diffs": {"task": "apps.diffs.tasks.sweep", "schedule": 10, "options": {"expires": 10}},
    "nightly": {"task": "apps.diffs.tasks.compare_nightly", "schedule": 600, "options": {"expires": 600}},
    "queries": {"task": "apps.queries.tasks.sweep", "schedule": 5, "options": {"expires": 10}},
    "background_queries": {"task": "apps.checks.tasks.sweep", "schedule": 5, "options": {"expires": 10}},
}

LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "plain": {
            "class": "console.logs.Formatter",
            "format": "{asctime} {levelname} {name}: {message}",
            "style": "{",
        }
    },
    "handlers": {
        "stderr": {"class": "logging.StreamHandler", "formatter": "plain"},
        "nowhere": {"class": "logging.NullHandler"},
    },
    "root": {"handlers": ["stderr"]},  # no level: WARNING is the default, and would undo beat's `--loglevel`
    "loggers": {
        "django.request": {"level": "ERROR"},
        "apprise": {"handlers": ["nowhere"], "propagate": False},  # its warnings quote addresses
        "pyhive": {"level": "WARNING"},  # at INFO it logs every statement
        "sqlglot": {"level": "ERROR"},
        "urllib3": {"level": "ERROR"},  # its warnings quote addresses too
        "waitress.queue": {"level": "ERROR"},
    },
}
