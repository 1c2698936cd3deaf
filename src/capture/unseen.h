/* Tells the launcher why this process recorded nothing, or which of its calls went past our hooks.
 * Only the process can know: it goes by the libraries that it has loaded. */
#pragma once

/* At start-up, under the launcher. */
void unseen_init(void);
/* A forked child says nothing, since the loader's list may be locked there for ever. */
void unseen_forked(void);
/* At exit. */
void unseen_report(void);
