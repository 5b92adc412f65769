// The peer: Bun's built-in pub/sub, which is uWebSockets. It checks no token and stores nothing.
// Compression stays off, since it is faster so.
const server = Bun.serve({
  hostname: "127.0.0.1",
  port: 0,
  idleTimeout: 255,
  websocket: { idleTimeout: 960, open: (socket) => socket.subscribe("all"), message: () => {} },
  async fetch(request) {
    if (server.upgrade(request)) return;
    server.publish("all", await request.text());
    return new Response(null, { status: 201 });
  },
});
console.log(server.url.origin);
