#pragma once

#include "pkg/core/inspection.h"
#include "pkg/core/model/pod.h"

namespace fairlead {

// For a pod that a maximum holds back. If older pods of its Deployment run in its queue, they may
// be waiting for it in turn, and this adds the way out.
void NoteRollout(const Pod& pod, Explanation& explanation);

}  // namespace fairlead
