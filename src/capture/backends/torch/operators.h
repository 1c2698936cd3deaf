/* Has the agent trace PyTorch's operators and count its optimizers' steps, while a configuration asks for that. */
#pragma once

/* Call when the recorder's switches may have changed. It is cheap if they have not. */
void operators_follow(void);
