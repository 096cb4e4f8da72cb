fairlead_library(controller
                 PUBLIC fairlead_config fairlead_core fairlead_kube fairlead_metrics
                 PRIVATE fairlead_json fairlead_log Threads::Threads)
