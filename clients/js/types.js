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
 * @property {string[]} tags
 * @property {any} data
 * @property {string} created_at
 * @property {string | null} edited_at
 */

/**
 * @template T
 * @typedef {{items: T[], next: string | null, position: string}} Page
 */

/** @typedef {{after?: string | null, limit?: number}} Paging */

/**
 * An event, or a `refresh` or `reset`, which both mean that pages should be fetched again.
 * @typedef {{type: string, channel: string, position?: string, data?: any}} FeedEvent
 */

export {};
