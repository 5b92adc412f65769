// The app's addresses. They follow the `#`, so it works under any prefix that a proxy gives it.

const part = encodeURIComponent;

export const links = {
  home: () => "#/",
  people: () => "#/people",
  communities: () => "#/communities",
  ask: () => "#/ask",
  notifications: () => "#/notifications",
  search: (text = "") => `#/search${text && `?q=${part(text)}`}`,
  tag: (/** @type {string} */ name) => `#/t/${part(name)}`,
  community: (/** @type {string} */ name) => `#/c/${part(name)}`,
  user: (/** @type {string} */ id) => `#/u/${part(id)}`,
  post: (/** @type {string} */ id) => `#/p/${part(id)}`,
};
