// The browser client: `import { Client } from "https://your-server/js/index.js"`.

export { Client } from "./client.js";
export { FeedlineError } from "./errors.js";
