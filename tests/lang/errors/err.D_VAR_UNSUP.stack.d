/* @stderr: dtracy traces user space */
BEGIN { @[stack()] = count(); }
