"""Every kind of record, in the order of loading: what hides content comes before the content."""

from . import answers, comments, people, posts, relations, revisions, standings, uploads, viewing, votes

KINDS = (
    standings.STANDINGS,
    people.USERS,
    people.COMMUNITIES,
    relations.MEMBERS,
    relations.BLOCKS,
    relations.MUTES,
    relations.FOLLOWS,
    posts.POSTS,
    comments.COMMENTS,
    revisions.REVISIONS,
    votes.VOTES,
    viewing.VIEWS,
    uploads.UPLOADS,
    uploads.PARTS,
    uploads.USES,
    answers.ACCEPTANCES,
)
