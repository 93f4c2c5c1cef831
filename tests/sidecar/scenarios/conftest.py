from tests.support.api_server import api_server
from tests.support.recorders import record, recorders

__all__ = ["api_server", "record", "recorders"]
