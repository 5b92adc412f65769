// A React hook for any live view, and a component that uses it:
//   <Community client={new Client("https://feed.example", getToken)} name="garden" />

import { useMemo, useSyncExternalStore } from "react";

/** A view runs only while it is subscribed to, so there is nothing to clean up. */
export function useView(makeView, dependencies) {
  const view = useMemo(makeView, dependencies);
  return [useSyncExternalStore(view.subscribe, view.getSnapshot, view.getSnapshot), view];
}

export function Community({ client, name }) {
  const [{ items, hasMore, error }, view] = useView(() => client.communityListing(name), [client, name]);
  const toggle = (post) => client.vote(post.id, post.vote ? 0 : 1).catch(({ message }) => alert(message));

  return (
    <section>
      {items.map((post) => (
        <p key={post.id}>
          <button aria-pressed={post.vote === 1} onClick={() => toggle(post)}>
            {post.counts.score}
          </button>{" "}
          {post.title ?? post.body}
        </p>
      ))}
      {hasMore && <button onClick={view.loadMore}>Older posts</button>}
      {error && <p role="alert">{error.message}</p>}
    </section>
  );
}
