/* @status: 1 */
/* @stderr: no clauses */
int only_a_declaration;
