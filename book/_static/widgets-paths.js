// Load the widgets' modules from the book's own folder, never from a network.
requirejs.config({ baseUrl: new URL("vendor/", document.currentScript.src).href, waitSeconds: 0 });
// The theme would swap the widgets' icons for others, which breaks them.
window.FontAwesomeConfig = { observeMutations: false };
// Widget labels ask version 2 of MathJax to typeset them, and the book has version 3.
addEventListener("DOMContentLoaded", () => window.MathJax && (window.MathJax.Hub ??= { Queue() {} }));
