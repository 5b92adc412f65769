// The browser client: `import { Client } from "https://your-server/js/index.js"`.

export { Client } from "./client.js";
export { FeedlineError } from "./errors.js";
export { NotificationsView } from "./notifications-view.js";
export { PostsView } from "./posts-view.js";
export { ThreadView } from "./thread-view.js";
export * from "./types.js";
