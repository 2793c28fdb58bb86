/* @target: typed_calls.c */
pid$target:a.out:place:entry
{
    this->next = args.order->next;
    printf("%d %d %s\n", args[0]->quantity, args[0]->urgent, args[0]->item);
    printf("%s %c %d\n", stringof(this->next->item), this->next->item[1], this->next->next == NULL);
    printf("%d %d %d\n", args.extent.start, args[1].length, args.change);
    copy = *this->next;
    printf("%d %d\n", copy.quantity, *(int *)arg0);
    printf("%s\n", strstr(probestr, "extent"));
}
