<?xml version="1.0"?>
<allocations>
  <defaultQueueSchedulingPolicy>drf</defaultQueueSchedulingPolicy>
  <queueMaxAppsDefault>40</queueMaxAppsDefault>
  <queue name="root">
    <aclSubmitApps> </aclSubmitApps>
    <aclAdministerApps> ops</aclAdministerApps>
    <queue name="reports">
      <weight>2.5</weight>
      <minResources>8192 mb, 4 vcores</minResources>
      <maxResources>60% memory, 80% cpu</maxResources>
      <aclSubmitApps>finance,audit analysts</aclSubmitApps>
      <queue name="daily">
        <schedulingPolicy>fifo</schedulingPolicy>
        <maxAMShare>-1</maxAMShare>
      </queue>
      <queue name="adhoc">
        <weight>0.5</weight>
        <maxResources>vcores=12, yarn.io/gpu=2</maxResources>
      </queue>
    </queue>
    <queue name="users" type="parent">
      <maxChildResources>4096 mb, 2 vcores</maxChildResources>
      <aclSubmitApps>*</aclSubmitApps>
    </queue>
  </queue>
  <user name="finance"><maxRunningApps>6</maxRunningApps></user>
  <queuePlacementPolicy>
    <rule name="specified" create="false"/>
    <rule name="nestedUserQueue"><rule name="default" queue="users" create="false"/></rule>
    <rule name="reject"/>
  </queuePlacementPolicy>
</allocations>
