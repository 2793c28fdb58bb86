struct pair { short left; int right; } pair;
char word[8];

BEGIN
{
	pair.left = 0x4142;
	pair.right = -2;
	word[0] = 'o';
	word[1] = 'k';
	trace(-7); trace(" "); trace((unsigned char)200); trace(" "); trace(word);
	trace(pair);
	this->text = (char *)alloca(32);
	bcopy("twenty bytes of text", this->text, 20);
	tracemem(this->text, 20);
	tracemem(this->text, 20, 6);
	exit(0);
}
