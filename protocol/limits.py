"""The stated limits. Each is set above real use; docs/security.md lists them for users."""

REQUEST_BYTES = 256 * 1024
COMMAND_BYTES = 64 * 1024
# Far below the 254 levels that orjson can write, so whatever is accepted can be sent.
JSON_DEPTH = 64

# Two names fit in one PostgreSQL index entry, even at four bytes a character.
NAME_CHARS = 255
TITLE_CHARS = 300
BODY_CHARS = 40_000
BIO_CHARS = 2_000
URL_CHARS = 2_048
TAG_CHARS = 50
TAGS = 20
MEDIA = 20
# Of each post or comment. A host may update a mirrored post without end.
REVISIONS = 100

PAGE_ITEMS = 100
TREE_COMMENTS = 500
TREE_DEPTH = 50
VOTES_A_READ = 500
SUBSCRIPTIONS = 1_000
# What subscriptions listen on. A socket may pass the first only while its user keeps to the second.
ROUTES_A_SOCKET = 100
ROUTES_A_USER = 200_000
FOLLOWS = 10_000
# And as many mutes.
BLOCKS = 10_000

# For a socket's `hello`, and for the head of a connection's first request.
HELLO_SECONDS = 10
BODY_SECONDS = 30
