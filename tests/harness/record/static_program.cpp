// Linked statically, so that nothing can be preloaded into it.
int main() {}
