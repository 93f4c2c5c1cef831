from tests.support.api_server import api_server
from tests.support.recorders import record, recorders
from tests.support.webhook import webhook

__all__ = ["api_server", "record", "recorders", "webhook"]
