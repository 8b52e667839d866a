/* What the targets that deal in items share. */
#pragma once

#include "base/arena.h"

/* An item with values of every type, whose key is "pk:S sk:N". In it, ' stands for ". */
#define SAMPLE_ITEM                                                                                \
    "{'pk':{'S':'abc'},'sk':{'N':'2'},'name':{'S':'a\\n\\u00e9'},'b':{'B':'AAE='},"                \
    "'t':{'BOOL':true},'z':{'NULL':true},'ss':{'SS':['c','d']},'ns':{'NS':['1','-2.5e3']},"        \
    "'bs':{'BS':['AA==']},'l':{'L':[{'N':'1'},{'L':[]},{'M':{'x':{'S':''}}}]},"                    \
    "'m':{'M':{'x':{'N':'1'},'l':{'L':[{'S':'bc'}]}}}}"

/* The item must be exactly what its own JSON is parsed into: sorted, sized and within the rules. */
void check_canonical(struct arena *arena, struct bytes item);
