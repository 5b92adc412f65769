// The shapes on the wire. /openapi.json has every field.

/**
 * @typedef {object} Author
 * @property {string} id
 * @property {string | null} name Null until the user sets one.
 * @property {string | null} avatar
 */

/** @typedef {Author & {bio: string | null, followers: number, following: number, reputation: number}} User */

/** @typedef {{url: string, alt?: string, width?: number, height?: number, duration_seconds?: number}} Media */

/**
 * @typedef {object} Post
 * @property {string} id
 * @property {string | null} foreign_id
 * @property {Author} author
 * @property {"text" | "link" | "image" | "question" | "video"} kind
 * @property {string | null} title
 * @property {string} body
 * @property {string | null} url
 * @property {Media[]} media
 * @property {string | null} community
 * @property {string[]} tags
 * @property {any} data
 * @property {string} created_at
 * @property {string | null} edited_at
 * @property {string | null} accepted_id
 * @property {Counts} counts
 * @property {"live" | "held" | "removed"} status
 * @property {string[]} labels From the publish gate, or a moderator.
 */

/**
 * @typedef {object} Comment
 * @property {string} id
 * @property {string | null} foreign_id
 * @property {string} post_id
 * @property {string | null} parent_id
 * @property {string[]} path Its ancestors from the top, at most the first 16.
 * @property {Author | null} author
 * @property {string} body
 * @property {boolean} deleted It is a blank, with no author, that keeps its replies in place.
 * @property {string} created_at
 * @property {string | null} edited_at
 * @property {Counts} counts
 * @property {"live" | "held" | "removed"} status
 * @property {string[]} labels
 */

/**
 * A version that an edit replaced. A comment's has only a body.
 * @typedef {{number: number, created_at: string, body: string} & Partial<PostContent>} Revision
 * @typedef {Pick<Post, "title" | "url" | "media" | "tags" | "data">} PostContent
 */

/**
 * @typedef {object} Notification
 * @property {string} id
 * @property {"post" | "reply" | "accepted"} kind
 * @property {Author} actor
 * @property {string} post_id
 * @property {string | null} comment_id
 * @property {string | null} community
 * @property {string | null} title The post's.
 * @property {string} excerpt The start of the comment if there is one, or else of the post.
 * @property {string} created_at
 * @property {boolean} read
 */

/**
 * @typedef {object} Community
 * @property {string} name
 * @property {string | null} title
 * @property {string | null} rules
 * @property {boolean} private
 * @property {number} followers
 */

/** @typedef {Record<"ups" | "downs" | "score" | "comments" | "views" | "version", number>} Counts */
/** @typedef {1 | 0 | -1} VoteValue */
/** @typedef {"best" | "top" | "trending" | "new" | "old"} CommentSort */
/** @typedef {"posts" | "comments"} Items */
/** @typedef {"user" | "community" | "tag"} Followed */
/** @typedef {"all" | "personalized" | "none"} Notify */
/** @typedef {{kind: Followed, name: string, notify: Notify, created_at: string}} Follow */

/**
 * A stub for about `count` further replies.
 * @typedef {{count: number, after: string}} More
 */

/**
 * An item with the user's own vote.
 * @template T
 * @typedef {T & {vote: VoteValue}} Voted
 */

/** @typedef {Tree<Voted<Comment> & {accepted: boolean}>} ThreadComment */

/**
 * @template T
 * @typedef {T & {replies: Tree<T>[], more: More | null}} Tree
 */

/**
 * @template T
 * @typedef {{items: T[], next: string | null, position: string}} Page
 */

/** @typedef {{after?: string | null, limit?: number}} Paging */

/**
 * An event, `counts`, or a `refresh` or `reset`, which both mean that pages should be fetched again.
 * @typedef {{type: string, channel: string, position?: string, data?: any}} FeedEvent
 */

export {};
