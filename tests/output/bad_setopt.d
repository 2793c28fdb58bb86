/* @stderr: option bufsize cannot change once tracing has begun */
BEGIN
{
	setopt("bufsize", "1m");
	printf("tracing goes on\n");
	exit(0);
}
