// What the user sees of an action: a busy button, a question before it, and a word after it.

import { create, h, render } from './dom.js';

let toastTimer;

function toast(message, tone = 'good') {
  const holder = document.getElementById('toast');
  const close = () => render(holder);
  render(
    holder,
    h(`p.${tone}`, null, message, h('button.quiet', { onclick: close, 'aria-label': 'Dismiss' }, '×')),
  );
  clearTimeout(toastTimer);
  toastTimer = setTimeout(close, tone === 'good' ? 5000 : 20_000);
}

// The button is not disabled, which would take the focus from it.
export async function whileBusy(button, work) {
  if (button.ariaBusy) return;
  button.ariaBusy = 'true';
  try {
    await work();
  } finally {
    button.ariaBusy = null;
  }
}

// A button for `work`, which may return a message.
export function action(label, work, { tone = 'plain', ...attributes } = {}) {
  const run = async () => {
    try {
      const message = await work();
      if (message) toast(message);
    } catch (error) {
      toast(error.message, 'error');
    }
  };
  const onclick = (event) => whileBusy(event.currentTarget, run);
  return h('button', { type: 'button', 'data-tone': tone, onclick, ...attributes }, label);
}

// Shows what `content` makes, given a function that closes the dialog with an answer. Resolves to that
// answer, or to '' if the dialog is dismissed.
export function dialog(title, content) {
  const element = create(h('dialog.card', { 'aria-label': title }));
  render(
    element,
    h('h2', null, title),
    content((answer = '') => element.close(answer)),
  );
  document.body.append(element);
  element.showModal();
  addEventListener('hashchange', () => element.close(''), { once: true });
  return new Promise((resolve) => {
    element.onclose = () => {
      element.remove();
      resolve(element.returnValue);
    };
  });
}

export async function confirm(title, explanation, label) {
  const answer = await dialog(title, (close) => [
    h('p', null, explanation),
    h(
      'div.buttons',
      null,
      h('button.primary', { onclick: () => close('yes') }, label),
      h('button', { onclick: () => close(), autofocus: true }, 'Go back'),
    ),
  ]);
  return answer === 'yes';
}

export function save(blob, fileName) {
  const href = URL.createObjectURL(blob);
  create(h('a', { href, download: fileName })).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
