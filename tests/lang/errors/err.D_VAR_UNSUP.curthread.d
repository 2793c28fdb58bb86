/* @stderr: dtracy traces user space */
BEGIN { trace(curthread->pid); }
