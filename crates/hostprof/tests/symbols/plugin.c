// A library whose inner function is named by the macro NAME.
__attribute__((noipa)) void NAME(void (*callback)(void)) {
    callback();
}

void enter(void (*callback)(void)) {
    NAME(callback);
}
