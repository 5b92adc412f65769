"""What users import or open: the Python client here, the browser client in js/, the web app in web/."""

from .client import Client
from .errors import FeedlineError
from .signing import sign_token
from .subscription import Event, Subscription

__all__ = ["Client", "Event", "FeedlineError", "Subscription", "sign_token"]
