/* Changes to how Mono makes code, which keep the options that the user gave it. */
#pragma once

/* Assemblies that load from now on are compiled by the JIT. Call it once at most. */
void tuning_ignore_aot_images(void);
void tuning_call_intrinsics(void);
void tuning_keep_frame_pointers(void);
