// A list of jobs, and the descriptions of one job that it shares with the job's own view.

import { serverNow } from './api.js';
import { h } from './dom.js';
import { duration, epochSeconds } from './format.js';
import { readable } from './terminal_text.js';
import { ago, badge, jobLink, muted, table } from './widgets.js';

const LONGEST_NOTE = 200;

export const stateBadge = (job) =>
  badge(job.state, job.state === 'running' && job.cancel_requested ? 'cancelling' : job.state);

// Of a job's latest attempt, or of any one attempt.
export function runTime({ started_at, finished_at, state = 'running' }) {
  if (!started_at || (!finished_at && state !== 'running')) return undefined;
  return duration((finished_at ? epochSeconds(finished_at) : serverNow()) - epochSeconds(started_at));
}

export const progressBar = (fraction) =>
  h(
    'span.progress',
    null,
    h('progress', { value: fraction, 'aria-label': 'Progress' }),
    `${Math.floor(fraction * 100 + 1e-9)}%`, // 0.29 * 100 is a little less than 29.
  );

function note(job) {
  if (job.state === 'running' && job.progress !== undefined) return progressBar(job.progress);
  if (job.state === 'scheduled' && job.run_at)
    return muted(job.attempt ? 'next attempt ' : 'starts ', ago(job.run_at));
  if (job.error) return readable(job.error.message).slice(0, LONGEST_NOTE);
  const facts = [
    job.ran_by === 'caller' && 'on the caller thread',
    job.priority !== 'normal' && `${job.priority} priority`,
    job.schedule && `schedule ${job.schedule}`,
    job.ref && `ref ${job.ref}`,
    job.key && `key ${job.key}`,
  ];
  return muted(facts.filter(Boolean).join(' · '));
}

const COLUMNS = [
  ['Job', (job) => jobLink(job.id)],
  ['State', stateBadge],
  ['Handler', (job) => job.handler, 'name.squeezed'],
  ['Pool', (job) => job.pool, 'name.extra'],
  ['Created', (job) => ago(job.created_at), 'number'],
  ['Ran for', runTime, 'number.extra'],
  ['Attempts', (job) => job.attempt, 'number.extra'],
  ['Note', note, 'note.extra'],
];

export const jobTable = (jobs) => table('Jobs', COLUMNS, jobs, (job) => job.id);
