// The shapes on the wire. /openapi.json has every field.

/**
 * @typedef {object} Author
 * @property {string} id
 * @property {string | null} name Null until the user sets one.
 * @property {string | null} avatar
 */

/** @typedef {Author & {bio: string | null, followers: number, following: number}} User */

/**
 * @typedef {object} Post
 * @property {string} id
 * @property {string | null} foreign_id
 * @property {Author} author
 * @property {"text" | "link" | "image" | "question" | "video"} kind
 * @property {string | null} title
 * @property {string} body
 * @property {string | null} url
 * @property {{url: string, alt?: string}[]} media
 * @property {string | null} community
 * @property {string[]} tags
 * @property {any} data
 * @property {string} created_at
 * @property {string | null} edited_at
 * @property {string | null} accepted_id
 * @property {Counts} counts
 * @property {"live" | "held" | "removed"} status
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
/** @typedef {"best" | "top" | "new" | "old"} CommentSort */

/**
 * A stub for about `count` further replies.
 * @typedef {{count: number, after: string}} More
 */

/**
 * An item with the user's own vote.
 * @template T
 * @typedef {T & {vote: VoteValue}} Voted
 */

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
