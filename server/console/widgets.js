// Small pieces that several views share.

import { path, serverNow, withQuery } from './api.js';
import { h } from './dom.js';
import { count, epochSeconds, localTime, relative, shortId } from './format.js';

export const UNFINISHED_STATES = ['running', 'queued', 'scheduled', 'blocked'];
export const FINAL_STATES = ['succeeded', 'failed', 'cancelled'];
export const STATES = [...UNFINISHED_STATES, ...FINAL_STATES];

export const capitalised = (word) => word[0].toUpperCase() + word.slice(1);
export const link = (href, ...content) => h('a', { href }, content);
export const jobsLink = (filter, ...content) => link(withQuery('#/jobs', filter), content);
export const jobLink = (id) => h('a.id', { href: path`#/jobs/${id}`, title: id }, shortId(id));
export const badge = (state, label = state) => h('span.badge', { 'data-state': state }, label);
export const muted = (...content) => h('span.muted', null, content);
export const countLink = (filter, number) => (number ? jobsLink(filter, count(number)) : muted('0'));

export const heading = (title, ...controls) =>
  h('div.heading', null, h('h1', null, title), h('div.buttons', null, controls));

export const noHandlers = () =>
  emptyState('No handlers', 'A handler says what a job does. Add one to the config file.');

export const emptyState = (title, ...advice) =>
  h('section.card.empty', null, h('h2', null, title), h('div', null, advice));

// What a view shows in place of its data.
export const placeholder = (problem) =>
  problem ? h('p.notice.error', { role: 'alert' }, problem.message) : h('p.loading', null, 'Loading…');

export const ago = (time) =>
  h(
    'time',
    { datetime: time, title: `${localTime(time)} (${time})` },
    relative(epochSeconds(time) - serverNow()),
  );

export const moment = (time) => h('time', { datetime: time, title: time }, localTime(time));

// A column is [title, function from an item to its cell, classes]. A narrow screen drops the class 'extra',
// and a phone's drops 'minor' too.
export function table(label, columns, items, keyOf) {
  const cell = (tag, classes) => (classes ? `${tag}.${classes}` : tag);
  return h(
    'div.card.table',
    null,
    h(
      'table',
      { 'aria-label': label },
      h(
        'thead',
        null,
        h(
          'tr',
          null,
          columns.map(([title, , classes]) => h(cell('th', classes), { scope: 'col' }, title)),
        ),
      ),
      h(
        'tbody',
        null,
        items.map((item) =>
          h(
            'tr',
            { key: keyOf(item) },
            columns.map(([, content, classes]) => h(cell('td', classes), null, content(item))),
          ),
        ),
      ),
    ),
  );
}

// Cursors only lead onwards, so the way back is remembered.
const previousCursors = new Map();

export function pager(base, query, nextCursor) {
  if (!query.cursor && !nextCursor) return undefined;
  if (query.cursor && nextCursor) previousCursors.set(nextCursor, query.cursor);
  const step = (label, isOpen, cursor) =>
    h('a.button', { href: isOpen ? withQuery(base, { ...query, cursor }) : undefined }, label);
  return h(
    'nav.buttons.pager',
    { 'aria-label': 'Pages' },
    step('Newest', query.cursor),
    step('Newer', query.cursor, previousCursors.get(query.cursor)),
    step('Older', nextCursor, nextCursor),
  );
}
