// Shows a push, and opens its ask on a tap. It answers no request and caches nothing.

self.addEventListener("install", () => self.skipWaiting());

self.addEventListener("push", (event) => {
  const { title, body, tag, path } = event.data.json();
  event.waitUntil(self.registration.showNotification(title, { body, tag, icon: "/apple-touch-icon.png", data: path }));
});

// A window that shows something else is left alone, since it may hold unsent files.
async function show(path) {
  const { href } = new URL(path, location.origin);
  const windows = await self.clients.matchAll({ type: "window", includeUncontrolled: true });
  const showing = windows.find(({ url }) => url === href);
  await (showing ? showing.focus() : self.clients.openWindow(href));
}

self.addEventListener("notificationclick", (event) => {
  event.notification.close();
  event.waitUntil(show(event.notification.data));
});
