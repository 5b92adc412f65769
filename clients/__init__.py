"""What users import or open: the Python client here, the browser client in js/, the web app in web/."""

from ..protocol.discussion import Comment, CommentTree, Community
from ..protocol.models import Page, Post, User
from ..protocol.notifications import Notification
from ..protocol.signing import sign_token
from .blocking import BlockingClient
from .client import Client
from .errors import FeedlineError
from .events import (
    CommentCreated,
    CommentDeleted,
    CommentUpdated,
    CountsChanged,
    Event,
    Message,
    NotificationCreated,
    PostCreated,
    PostDeleted,
    PostUpdated,
    Refresh,
    Reset,
    UserUpdated,
)
from .subscription import Subscription

__all__ = [
    "BlockingClient",
    "Client",
    "Comment",
    "CommentCreated",
    "CommentDeleted",
    "CommentTree",
    "CommentUpdated",
    "Community",
    "CountsChanged",
    "Event",
    "FeedlineError",
    "Message",
    "Notification",
    "NotificationCreated",
    "Page",
    "Post",
    "PostCreated",
    "PostDeleted",
    "PostUpdated",
    "Refresh",
    "Reset",
    "Subscription",
    "User",
    "UserUpdated",
    "sign_token",
]
