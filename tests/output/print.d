enum colour { RED, GREEN };
struct shape {
	enum colour colour;
	int unused;
	struct { short x, y; } corner;
	char tag[4];
	unsigned int sides : 4;
	int *next;
};
struct shape shape;

BEGIN
{
	shape.colour = GREEN;
	shape.corner.y = -3;
	shape.tag[0] = 'q';
	shape.sides = 5;
	shape.next = (int *)0x40;
	print(shape);
	setopt("printsize", "12");
	print(shape);
	exit(0);
}
