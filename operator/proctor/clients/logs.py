"""Each part logs one JSON object per line."""

import logging

from pythonjsonlogger.core import RESERVED_ATTRS
from pythonjsonlogger.json import JsonFormatter

# kopf puts these on each record about a resource, and its settings cannot be written as JSON.
LEFT_OUT = [*RESERVED_ATTRS, "settings", "k8s_skip"]


def log_as_json() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter("%(levelname)s %(name)s %(message)s", reserved_attrs=LEFT_OUT, timestamp=True))
    logging.basicConfig(level=logging.INFO, handlers=[handler])
    for chatty in ("aiohttp.access", "kopf.objects"):  # kopf warns at the end of every run
        logging.getLogger(chatty).setLevel(logging.ERROR)
