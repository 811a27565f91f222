#include "ecgedge.h"
