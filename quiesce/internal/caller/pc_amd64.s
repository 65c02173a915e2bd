//go:build gc && !purego

#include "textflag.h"

// func PC() uintptr
TEXT ·PC(SB), NOSPLIT|NOFRAME, $0-8
	MOVQ 8(BP), AX
	MOVQ AX, ret+0(FP)
	RET
