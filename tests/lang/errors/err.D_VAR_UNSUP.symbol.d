/* @stderr: dtracy traces user space */
BEGIN { trace(`jiffies); }
