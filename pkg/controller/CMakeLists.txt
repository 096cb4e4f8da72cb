fairlead_library(controller
                 PUBLIC fairlead_config fairlead_core fairlead_json fairlead_kube fairlead_metrics
                 PRIVATE fairlead_log Threads::Threads)
