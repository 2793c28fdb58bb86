/* @options: -w */
BEGIN
{
	printf("before\n");
	system("%s | tr a-z A-Z", "echo a constant is a command");
	this->text = strjoin(probename, "; echo 'not a command' $HOME");
	system("echo %s", this->text);
	system("echo '<%s>' \"<%s>\" %d", this->text, this->text, 7);
	printf("after\n");
	exit(0);
}
