// How far a batch has come.

import { h } from './dom.js';
import { count, duration, epochSeconds, plural } from './format.js';
import { FINAL_STATES, UNFINISHED_STATES, ago, badge, jobsLink, link, muted } from './widgets.js';

const statesIn = (batch) =>
  [...FINAL_STATES, ...UNFINISHED_STATES].filter((state) => batch.counts[state] > 0);

export function batchBadge({ done, counts }) {
  if (!done) return badge('running', 'in progress');
  if (counts.failed) return badge('failed', 'has failures');
  return badge(counts.cancelled ? 'cancelled' : 'succeeded');
}

export function batchBar(batch) {
  const finished = FINAL_STATES.reduce((sum, state) => sum + batch.counts[state], 0);
  const percent = Math.floor((100 * finished) / batch.total);
  return h(
    'span.progress',
    null,
    h(
      'span.bar',
      { role: 'progressbar', 'aria-label': 'Finished', 'aria-valuenow': percent },
      statesIn(batch).map((state) =>
        h('span', { key: state, 'data-state': state, '--share': batch.counts[state] / batch.total }),
      ),
    ),
    h('span.percent', null, `${percent}%`),
  );
}

export const batchCounts = (batch) =>
  h(
    'span.counts',
    null,
    statesIn(batch).map((state) =>
      h(
        'span',
        { key: state, 'data-state': state },
        jobsLink({ batch: batch.id, state }, `${count(batch.counts[state])} ${state}`),
      ),
    ),
  );

export const batchTime = ({ created_at, finished_at }) =>
  finished_at && duration(epochSeconds(finished_at) - epochSeconds(created_at));

export const batchCard = (batch) =>
  h(
    'section.card.batch',
    { 'aria-label': 'Batch' },
    h(
      'div.heading',
      null,
      h('h2', null, 'Batch ', h('span.id', null, batch.id)),
      batchBadge(batch),
      link('#/jobs', 'Leave this batch'),
    ),
    batchBar(batch),
    h(
      'div.heading',
      null,
      batchCounts(batch),
      muted(
        `${plural(batch.total, 'job')}, created `,
        ago(batch.created_at),
        batch.done && `, took ${batchTime(batch)}`,
      ),
    ),
  );
