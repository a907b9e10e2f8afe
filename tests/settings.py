import atexit
import os
import shutil
import tempfile

os.environ["TIERLINE_HOME"] = tempfile.mkdtemp(prefix="tierline-test-")
os.environ.pop("TIERLINE_LANGUAGE", None)
atexit.register(shutil.rmtree, os.environ["TIERLINE_HOME"], ignore_errors=True)

from console.settings import *  # noqa: F403
from console.settings import HOME, SQLITE

SQLITE["TEST"] = {"NAME": HOME / "test.sqlite3"}  # a file, so that threads share it as they do in `serve`
SQLITE["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True  # or every test client scans the static files
