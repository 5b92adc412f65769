// The app's addresses. They follow the `#`, so it works under any prefix that a proxy gives it.

const part = encodeURIComponent;

export const links = {
  home: () => "#/",
  people: () => "#/people",
  communities: () => "#/communities",
  community: (/** @type {string} */ name) => `#/c/${part(name)}`,
  user: (/** @type {string} */ id) => `#/u/${part(id)}`,
  post: (/** @type {string} */ id) => `#/p/${part(id)}`,
};
