"""Every kind of record, in the order of loading: what hides content comes before the content."""

from . import comments, people, posts, relations, votes

KINDS = (
    people.USERS,
    people.COMMUNITIES,
    relations.MEMBERS,
    relations.BLOCKS,
    relations.MUTES,
    relations.FOLLOWS,
    posts.POSTS,
    comments.COMMENTS,
    votes.VOTES,
)
