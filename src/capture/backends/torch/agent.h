/* Runs src/python/memprof/_operators.py inside a program that has not imported it, once a configuration asks for
 * PyTorch's operators or steps. Until then nothing is added to the interpreter. */
#pragma once

/* Brings the agent in line with the recorder's switches, soon. Cheap, and safe under any lock. */
void agent_follow(void);
/* Before this, agent_follow does nothing. It uses the loader, so it must not be called inside the recorder. */
void agent_find_python(void);
