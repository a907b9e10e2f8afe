"""The API's JSON parser. It cannot be in `api`, which imports the framework's views, which import it."""

import json
from typing import Any

from django.utils.translation import gettext as _
from rest_framework import exceptions, parsers


class JsonParser(parsers.JSONParser):
    """Refuses what JSON can say and a database cannot store."""

    def parse(self, stream: Any, media_type: Any = None, parser_context: Any = None) -> Any:
        try:
            data = super().parse(stream, media_type, parser_context)
            text = json.dumps(data, ensure_ascii=False, allow_nan=False).encode()
        except RecursionError:
            raise exceptions.ParseError(_("The JSON is nested too deeply.")) from None
        except ValueError:
            raise exceptions.ParseError(_("The JSON has half a character or an infinite number.")) from None
        if b"\\u0000" in text.replace(b"\\\\", b""):
            raise exceptions.ParseError(_("Text cannot hold a NUL character."))
        return data
